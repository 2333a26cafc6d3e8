"""Where the chains start. Sweeps do not cross from the mode in which "blue" means green to the right one."""

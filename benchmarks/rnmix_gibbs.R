# The peer of mixture_sweep.py: prints the seconds that one sweep of bayesm's sampler takes.
# Rscript rnmix_gibbs.R ROWS_FILE DIM CLUSTERS SWEEPS CONCENTRATION STRENGTH DOF SCATTER
arguments <- commandArgs(trailingOnly = TRUE)
settings <- as.list(as.numeric(arguments[-1]))
names(settings) <- c("dim", "clusters", "sweeps", "concentration", "strength", "dof", "scatter")

with(settings, {
  rows <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = dim, byrow = TRUE)
  prior <- list(
    ncomp = clusters, Mubar = matrix(0, 1, dim), A = matrix(strength), nu = dof, V = scatter * diag(dim),
    a = rep(concentration, clusters)
  )
  # Only the last draw is kept, which spares it the copying.
  sample <- function(count) {
    capture.output(invisible(bayesm::rnmixGibbs(list(y = rows), prior, list(R = count, keep = count, nprint = 0))))
  }
  sample(1)
  setting_up <- system.time(sample(1))[["elapsed"]]
  cat((system.time(sample(sweeps + 1))[["elapsed"]] - setting_up) / sweeps)
})

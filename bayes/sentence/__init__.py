"""How a sentence chooses what each of its words is about: word by word, or along a chain of clauses."""

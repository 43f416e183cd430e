name: chili
published: Aishwarya M P and Padmanabha Reddy, as the COLD chili leaf set, at https://doi.org/10.17632/tf9dtfz9m6.2

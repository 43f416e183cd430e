name: pomegranate
published: Pakruddin and Hemavathy at https://doi.org/10.17632/b6s2rkpmvh.1

# A weight for each feature, by its ANOVA F score on the training photos.
name: anova

# Any parameter of XGBClassifier. A list is searched on the validation photos.
name: xgboost
n_estimators: 100
learning_rate: 0.2
max_depth: 4
max_bin: 32
colsample_bytree: 0.1

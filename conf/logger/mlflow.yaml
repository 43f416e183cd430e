# To MLFLOW_TRACKING_URI, or else to mlflow.db in the current folder.
name: mlflow
project: phytolab

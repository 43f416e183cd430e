# Only the files of the run folder, with the curves in history.csv.
name: csv

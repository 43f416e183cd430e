name: wandb
project: phytolab
entity: null
offline: false  # even so, it is offline until you have logged in to W&B
upload_checkpoint: false

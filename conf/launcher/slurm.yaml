# @package _global_
# A Slurm array with a task for each job. One that is pre-empted or runs out of time is requeued, and resumes.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    name: phytolab
    submitit_folder: ${hydra.sweep.dir}/slurm/%j
    stderr_to_stdout: true
    cpus_per_task: 4
    mem_gb: 8
    timeout_min: 240
    max_num_timeout: 10
    additional_parameters:
      requeue: true
    setup:
      - export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
      - export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK  # Slurm 22.05's srun does not inherit it

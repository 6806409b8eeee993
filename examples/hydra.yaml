# fairseq-hydra-train --config-dir examples --config-name hydra task.data=data-bin
#
# Whatever this file does not set comes from the preset and from the task's defaults.
common:
  user_dir: fairseq_stroke
  log_format: simple
task:
  _name: stroke_translation
  data: ???
model:
  _name: rnnsearch_stroke_plus_small

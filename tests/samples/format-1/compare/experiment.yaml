data: /tmp/sample/data-bin
systems:
- name: rnnsearch_small
  arch: rnnsearch_small
- name: rnnsearch_stroke_small
  arch: rnnsearch_stroke_small
seeds: 1
train: --encoder-embed-dim 24 --encoder-hidden-size 32 --decoder-embed-dim 24 --decoder-hidden-size
  32 --decoder-out-embed-dim 24 --lr 0.01 --dropout 0.05 --embed-dropout 0.05 --precision
  fp32 --max-epoch 8 --no-save-optimizer-state
beam: 5
precision: fp32
lowercase: false
tokenize: null
valid_only: false

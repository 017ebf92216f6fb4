# micromamba create -f environment.yml
name: doorward-training
channels: [conda-forge]
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - numpy=2.5.4
  - safetensors=0.8.0
  - tokenizers=0.23.3
  - huggingface_hub=1.32.0

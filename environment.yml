# gpufx with CuPy and cuML, for a machine with an NVIDIA GPU: conda env create -f environment.yml
name: gpufx
channels:
  - rapidsai
  - conda-forge
dependencies:
  - python>=3.11
  - cuda-version>=13,<14
  - cupy>=14
  - cuml>=26.8
  - pip
  - pip:
      - .

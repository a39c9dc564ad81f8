# In a checkout:
#   conda env create -f environment.yml
#   conda activate toolcourse
#   toolcourse start
name: toolcourse
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  # The same ranges as in pyproject.toml, so that pip is left only the course itself to install.
  - anyio>=4.17,<5
  - chardet>=7.9,<8
  - filelock>=4.7,<5
  - httpx>=0.29,<1
  - ipykernel>=7.4,<8
  - ipython>=9.19,<10
  - ipywidgets>=8.1,<9
  - jinja2>=3.1,<4
  - jiter>=0.21,<1
  - jsonschema>=4.26,<5
  - jupyter_client>=8.10,<9
  - jupyterlab>=4.7,<5
  - markupsafe>=3.0,<4
  - matplotlib-base>=3.11,<4
  - nbclient>=0.11,<1
  - nbformat>=5.11,<6
  - openpyxl>=3.1,<4
  - pillow>=13.1,<14
  - platformdirs>=4.16,<5
  - protobuf>=7.37,<8
  - psutil>=7.2,<8
  - pydantic>=2.14,<3
  - pydantic-core>=2.50,<3
  - pyzmq>=27.3,<28
  - referencing>=0.37,<1
  - rich>=15.0,<16
  - snowballstemmer>=3.2,<4
  - starlette>=1.11,<2
  - traitlets>=5.16,<6
  - typer>=0.37,<1
  - typing-extensions>=4.16,<5
  - uvicorn>=0.59,<1
  - pip
  - pip:
      - a2a-sdk[http-server]>=1.4,<2
      - anthropic>=2.25,<3
      - google-genai>=3.12,<4
      - httpx2>=2.19,<3
      - jsonschema-rs>=0.68,<1
      - mcp>=2.4,<3
      - openai>=3.80,<4
      - py-landlock>=0.1.1,<0.2; sys_platform == 'linux'
      - pydantic-ai-slim>=2.85,<3
      - pyseccomp>=0.1.2,<0.2; sys_platform == 'linux'
      - pystemmer>=3.2,<4
      - --editable .

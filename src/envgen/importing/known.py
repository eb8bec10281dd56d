"""Facts about well-known packages, for inputs that say too little. They are model-labelled."""

import re


def _table(text: str) -> dict[str, tuple[str, ...]]:
    rows = (line.split(":") for line in text.strip().splitlines())
    return {name.strip(): tuple(values.split()) for name, values in rows}


def _pairs(text: str) -> dict[str, str]:
    """`a=b` maps a to b, and `a` maps to itself."""
    return {word.split("=")[0]: word.split("=")[-1] for word in text.split()}


# conda's name, then pip's, where they differ.
PIP_NAMES = _pairs(
    """pytorch=torch pytorch-cpu=torch pytorch-gpu=torch matplotlib-base=matplotlib dask-core=dask
    opencv=opencv-python py-opencv=opencv-python pytables=tables msgpack-python=msgpack
    python-graphviz=graphviz py-xgboost=xgboost numpy-base=numpy seaborn-base=seaborn pyqt=pyqt5
    tensorflow-gpu=tensorflow python-tzdata=tzdata"""
)
# conda's package of this name is a C library or a program, and pip's is its Python binding.
NOT_THE_SAME = frozenset({"graphviz", "tzdata", "blosc", "zstd", "lz4", "xxhash", "tk", "pip"})

# pip's name, then the module to import. The ones with most to go wrong come first.
MODULES = _pairs(
    """torch tensorflow jax cupy mxnet torchvision torchaudio onnxruntime numba xgboost lightgbm
    numpy scipy pandas scikit-learn=sklearn scikit-image=skimage opencv-python=cv2
    opencv-python-headless=cv2 matplotlib h5py netcdf4=netCDF4 pyarrow polars pillow=PIL rdkit
    gdal=osgeo.gdal shapely pyproj rasterio geopandas xarray dask transformers biopython=Bio
    statsmodels sympy networkx nltk spacy cython=Cython lxml cryptography psutil pyyaml=yaml
    pyzmq=zmq sqlalchemy pydantic flask django fastapi aiohttp requests httpx ipython=IPython
    jinja2 pytest click rich tqdm attrs packaging idna tomli toolz six
    typing-extensions=typing_extensions"""
)

# The first release with wheels for Python 3.8, 3.9, 3.10, 3.11 and 3.12.
FIRST_WHEELS = _table(
    """
    numpy: 1.17.3 1.19.3 1.21.2 1.23.2 1.26
    scipy: 1.3.2 1.5.4 1.7.2 1.9.2 1.11.2
    pandas: 0.25.2 1.1.3 1.3.3 1.5 2.1.1
    torch: 1.4 1.7.1 1.11 1.13 2.2
    tensorflow: 2.2 2.5 2.8 2.12 2.16
    """
)

# What these packages bring with them. `--loosen` uses it where the input lists no dependencies.
NEEDS = _table(
    """
    python: pip setuptools wheel certifi wincertstore
    pandas: python-dateutil pytz python-tzdata tzdata bottleneck numexpr
    python-dateutil: six
    matplotlib: matplotlib-base cycler kiwisolver pyparsing contourpy fonttools python-dateutil
    matplotlib-base: cycler kiwisolver pyparsing contourpy fonttools munkres unicodedata2
    numpy: numpy-base mkl-fft mkl-random mkl-service
    scikit-learn: joblib threadpoolctl
    numba: llvmlite
    pillow: olefile
    cffi: pycparser
    cryptography: cffi
    requests: certifi chardet charset-normalizer idna urllib3
    urllib3: brotlipy brotli-python pyopenssl pysocks win-inet-pton
    jinja2: markupsafe
    sympy: mpmath
    importlib-metadata: zipp
    gitpython: gitdb smmap
    click: colorama
    tqdm: colorama
    rich: markdown-it-py mdurl pygments
    pytest: iniconfig pluggy exceptiongroup
    flask: werkzeug itsdangerous blinker
    pydantic: pydantic-core annotated-types typing-extensions typing-inspection
    fastapi: starlette anyio sniffio
    aiohttp: aiosignal aiohappyeyeballs frozenlist multidict propcache yarl async-timeout
    pyopencl: pytools platformdirs siphash24
    ipython: appnope asttokens backcall decorator executing jedi matplotlib-inline parso pexpect
    ipykernel: comm debugpy jupyter-client jupyter-core nest-asyncio pyzmq traitlets pywin32
    prompt-toolkit: wcwidth
    pexpect: ptyprocess
    torch: filelock fsspec triton typing-extensions
    tensorflow: absl-py astunparse flatbuffers gast google-pasta libclang opt-einsum termcolor wrapt
    tensorboard: tensorboard-data-server tensorboard-plugin-wit google-auth google-auth-oauthlib
    google-auth: cachetools pyasn1 pyasn1-modules rsa
    """
)
# Low-level conda packages, many of them for one platform, which the solver brings back by itself.
LOW_LEVEL = re.compile(
    r"""_.*|(xorg|xcb|m2w64|msys2|font|fonts|aws-c|gst|ld-impl|sysroot|kernel-headers)-.*
    |vc|vc14-runtime|vcomp14|vs20\d\d-runtime|ucrt|python-abi|ca-certificates|openssl|tzdata|tk|xz
    |zlib|zlib-ng|zstd|bzip2|lz4-c|readline|ncurses|sqlite|expat|icu|krb5|keyutils|pcre2?|yaml|gmp
    |jpeg|openjpeg|lcms2|lerc|giflib|freetype|fontconfig|pixman|cairo|harfbuzz|graphite2|dbus|glib
    |gstreamer|gettext|gnutls|nettle|lame|x264|x265|openh264|c-ares|zeromq|pthread-stubs|qhull
    |brotli|brotli-bin|(intel|llvm)-openmp|mkl|blas|tbb|alsa-lib|snappy""".replace("\n    ", "")
)
# The packages of CUDA's toolkit that PyTorch and its kin pull from the index, on Linux only.
NVIDIA_WHEEL = re.compile(r"nvidia-(cu[a-z-]+|nccl|nvjitlink|nvtx|nvshmem)(-cu\d+)?")

"""Reports whose diagnosis is not in doubt."""

TORCH = (
    "torch 2.3.1\nImportError: /opt/venv/lib/python3.11/site-packages/"
    "flash_attn_2_cuda.cpython-311-x86_64-linux-gnu.so: undefined symbol: _ZN3c104cuda9SetDeviceEi"
)
TORCH_WITHOUT_VERSION = TORCH.partition("\n")[2]
GLIBCXX = (
    "ImportError: /lib/x86_64-linux-gnu/libstdc++.so.6: version `GLIBCXX_3.4.29' not found "
    "(required by /opt/venv/lib/python3.11/site-packages/scipy/fft/pocketfft.so)"
)
LINK = "/usr/bin/ld: main.o: in function `main':\nmain.cc:3: undefined reference to `acme::run()'"

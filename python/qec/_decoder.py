"""The name under which the pickles of release 0.1 find the function that makes a `Decoder`."""

from gr_qec._decoder import _unpickled as _unpickled

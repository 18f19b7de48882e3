id: qec_fft
label: GPU FFT
category: '[QEC]/Arithmetic'
flags: [python]

parameters:
-   id: size
    label: FFT Size
    dtype: int
    default: '1024'
-   id: forward
    label: Direction
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: [Forward, Inverse]
-   id: window
    label: Window
    dtype: raw
    default: None
-   id: shift
    label: Shift
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
-   id: device
    label: Device
    dtype: string
    default: auto
    options: [auto, cuda, host]
    hide: part
-   id: ring_bytes
    label: Ring Bytes
    category: Advanced
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: qec_gpu
    dtype: complex
    vlen: ${ size }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_window(window, size) or qec._grc.check_device(device) }

outputs:
-   domain: qec_gpu
    dtype: complex
    vlen: ${ size }

asserts:
- ${ 0 < size <= 2**27 }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.fft(${size}, forward=${forward}, window=${window}, shift=${shift},
            device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Computes the FFT of each item, as the stock FFT block does. The inverse is not divided by the size. Window is None, or a real factor for each of an input item's numbers. With Shift, the zero frequency is in the middle of the spectrum.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1

id: qec_readout_demodulator
label: Readout Demodulator
category: '[QEC]/Readout'
flags: [python]

parameters:
-   id: type
    label: Input Type
    dtype: enum
    default: complex
    options: [complex, float, short, byte]
    option_attributes:
        numpy: [complex64, float32, int16, int8]
    hide: part
-   id: interleaved
    label: Interleaved IQ
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: ${ 'none' if interleaved else 'part' }
-   id: frequencies
    label: Frequencies
    dtype: raw
    default: '[50e6, 100e6]'
-   id: sample_rate
    label: Sample Rate
    dtype: real
    default: '1e9'
-   id: num_samples
    label: Samples
    dtype: int
    default: '1000'
-   id: num_points
    label: Points a Tone
    dtype: int
    default: '1'
-   id: window
    label: Window
    dtype: raw
    default: None
    hide: ${ 'part' if window is None else 'none' }
-   id: continuous_phase
    label: Continuous Phase
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: ${ 'none' if continuous_phase else 'part' }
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
-   label: samples
    domain: qec_gpu
    dtype: ${ type }
    vlen: ${ num_samples * (2 if interleaved else 1) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: >-
        ${ qec._grc.check_tones(frequencies, num_samples, num_points, type.numpy, interleaved) or
        qec._grc.check_window(window, num_samples // num_points) or
        qec._grc.check_device(device) }

outputs:
-   label: iq
    domain: qec_gpu
    dtype: complex
    vlen: ${ len(frequencies) * num_points }

asserts:
- ${ 0 < sample_rate < float('inf') }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.readout_demodulator('${type.numpy}', ${frequencies}, ${num_samples},
            sample_rate=${sample_rate}, num_points=${num_points}, window=${window},
            interleaved=${interleaved}, continuous_phase=${continuous_phase},
            device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Turns a digitiser's samples of one feedline into IQ points for each qubit's tone, as the discriminators take them. An input item is cut into as many equal segments as Points a Tone. Each is mixed down by each frequency, and then averaged, or summed with the weights in Window.

    Every tone has the phase 0 at the first sample of each item, as in a triggered acquisition. With Continuous Phase, the phases run on from item to item instead. With Interleaved IQ, the numbers of a real type are pairs of I and Q.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1

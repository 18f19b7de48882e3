id: qec_readout_discriminator
label: Readout Discriminator
category: '[QEC]/Readout'
flags: [python]

parameters:
-   id: weights
    label: Weights
    dtype: raw
    default: '[[1, 1]]'
-   id: thresholds
    label: Thresholds
    dtype: real_vector
    default: '[0]'
-   id: qubits
    label: Measured Qubits
    dtype: raw
    default: None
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
-   label: iq
    domain: qec_gpu
    dtype: complex
    vlen: ${ len(weights if qubits is None or len(qubits) == 0 else qubits) * len(weights[0]) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_pulses(qubits, weights) or qec._grc.check_device(device) }
-   id: thresholds
    domain: message
    optional: true

outputs:
-   label: bits
    domain: qec_gpu
    dtype: byte
    vlen: ${ (len(weights if qubits is None or len(qubits) == 0 else qubits) + 7) // 8 }

asserts:
- ${ len(thresholds) == len(weights) }
- ${ all(abs(each) <= float('inf') for each in thresholds) }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.readout_discriminator(${weights}, ${thresholds}, qubits=${qubits},
            device=${device}, ring_bytes=${ring_bytes})
    callbacks:
    - set_thresholds(${thresholds})

documentation: |-
    Turns a shot's IQ samples into its measurement bits. Weights has a row of samples for each qubit. A bit is 1 where the real part of the sum of sample x conj(weight) exceeds its qubit's threshold.

    Measured Qubits lists the qubit of each measurement of a shot. With None, each qubit is measured once, in order.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, only Thresholds can change, also by an f32vector or an f64vector on the message port.

file_format: 1

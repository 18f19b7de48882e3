id: qec_soft_discriminator
label: Soft Discriminator
category: '[QEC]/Readout'
flags: [python]

parameters:
-   id: ground
    label: Ground Measurements
    dtype: raw
    default: '[[-1.2, -0.8]]'
-   id: excited
    label: Excited Measurements
    dtype: raw
    default: '[[0.8, 1.2]]'
-   id: num_samples
    label: Samples a Measurement
    dtype: int
    default: '1'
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
    vlen: ${ len(ground if qubits is None or len(qubits) == 0 else qubits) * max(1, num_samples) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: >-
        ${ qec._grc.check_calibration(ground, excited, num_samples, qubits) or
        qec._grc.check_device(device) }

outputs:
-   label: bits
    domain: qec_gpu
    dtype: byte
    vlen: ${ (len(ground if qubits is None or len(qubits) == 0 else qubits) + 7) // 8 }
-   label: reliability
    domain: qec_gpu
    dtype: byte
    vlen: ${ len(ground if qubits is None or len(qubits) == 0 else qubits) }
    optional: true

asserts:
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.soft_discriminator(${ground}, ${excited}, num_samples=${num_samples}, qubits=${qubits},
            device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Turns a shot's IQ samples into its measurement bits, and a reliability for each. A Readout Priors block turns the reliabilities into a decoder's priors.

    It calibrates itself. Ground Measurements has a row for each qubit, with the complex samples of any number of its measurements in the state 0, end to end. Excited Measurements is the same for the state 1. For integrated IQ points, a measurement has one sample.

    Measured Qubits lists the qubit of each measurement of a shot. With None, each qubit is measured once, in order. No parameter can change while the flowgraph runs.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1

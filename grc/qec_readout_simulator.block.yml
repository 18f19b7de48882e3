id: qec_readout_simulator
label: Readout Simulator
category: '[QEC]/Readout'
flags: [python]

parameters:
-   id: ground
    label: Ground Pulses
    dtype: raw
    default: '[[-1, -1]]'
-   id: excited
    label: Excited Pulses
    dtype: raw
    default: '[[1, 1]]'
-   id: noise
    label: Noise
    dtype: real
    default: '0.5'
-   id: qubits
    label: Measured Qubits
    dtype: raw
    default: None
-   id: seed
    label: Seed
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
-   label: bits
    domain: qec_gpu
    dtype: byte
    vlen: ${ (len(ground if qubits is None or len(qubits) == 0 else qubits) + 7) // 8 }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: >-
        ${ qec._grc.check_pulses(qubits, ground, excited) or
        qec._grc.check_none_or_unsigned(seed, 64) or
        qec._grc.check_device(device) }
-   id: noise
    domain: message
    optional: true

outputs:
-   label: iq
    domain: qec_gpu
    dtype: complex
    vlen: ${ len(ground if qubits is None or len(qubits) == 0 else qubits) * len(ground[0]) }

asserts:
- ${ 0 <= noise <= 3.4e38 }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.readout_simulator(${ground}, ${excited}, ${noise}, qubits=${qubits}, seed=${seed},
            device=${device}, ring_bytes=${ring_bytes})
    callbacks:
    - set_noise(${noise})

documentation: |-
    Turns a shot's measurement bits into IQ samples. Each measurement becomes its qubit's ground or excited pulse, plus Gaussian noise with the given standard deviation in both I and Q.

    Measured Qubits lists the qubit of each measurement of a shot. With None, each qubit is measured once, in order.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, only Noise can change, also by a number on the message port.

file_format: 1

id: qec_remote_decoder
label: Remote Decoder
category: '[QEC]/Server'
flags: [python]

parameters:
-   id: num_bits
    label: Bits in a Shot
    dtype: int
    default: model.num_detectors
-   id: num_observables
    label: Observables
    dtype: int
    default: model.num_observables
-   id: decoder_id
    label: Decoder Id
    dtype: int
    default: '0'
-   id: round_bits
    label: Bits in Each Round
    dtype: int_vector
    default: '[]'
    hide: part
-   id: round_rate
    label: Rounds a Second
    dtype: real
    default: '0'
    hide: ${ 'none' if round_rate else 'part' }
-   id: lockstep
    label: Lockstep
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
-   id: endpoint
    label: Endpoint
    dtype: string
    default: ''
    hide: ${ 'none' if endpoint else 'part' }
-   id: timeout
    label: Timeout (s)
    dtype: real
    default: '10'
    hide: part
-   id: final_mapping
    label: Final Mapping
    dtype: int
    default: '0'
    hide: part
-   id: logical
    label: Get
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: [Corrections, Logical Measurements]
    hide: part
-   id: ask_after
    label: Ask After Rounds
    dtype: int_vector
    default: '[]'
    hide: part

inputs:
-   label: shots
    domain: qec_gpu
    dtype: byte
    vlen: ${ (num_bits + 7) // 8 }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_endpoint(endpoint) or qec._grc.check_sole_client() or qec._grc.check_shot_bits(num_bits) }
-   id: round_rate
    domain: message
    optional: true

outputs:
-   label: corrections
    domain: qec_gpu
    dtype: byte
    vlen: ${ (num_observables + 7) // 8 }
-   label: status
    domain: qec_gpu
    dtype: int
    optional: true
-   label: seconds
    domain: qec_gpu
    dtype: f64
    optional: true
-   label: mid-shot
    domain: qec_gpu
    dtype: byte
    vlen: ${ max(1, len(ask_after) * num_observables) }
    optional: true
    hide: ${ len(ask_after) == 0 }
-   id: ring
    domain: qec_ring
    dtype: message
    optional: ${ len(endpoint) > 0 }

asserts:
- ${ 0 < num_bits <= 2**30 }
- ${ 0 < num_observables <= 2**30 }
- ${ 0 <= decoder_id < 2**32 }
- ${ len(round_bits) == 0 or min(round_bits) > 0 and sum(round_bits) == num_bits }
- ${ round_rate >= 0 }
- ${ timeout > 0 }
- ${ 0 <= final_mapping < 16 }
- ${ len(ask_after) == 0 or list(ask_after) == sorted(set(ask_after)) and 0 < ask_after[0] and ask_after[-1] < len(round_bits) }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.remote_decoder(${num_bits}, ${num_observables}, decoder_id=${decoder_id},
            round_bits=${round_bits}, round_rate=${round_rate}, lockstep=${lockstep},
            endpoint=${endpoint}, timeout=${timeout}, final_mapping=${final_mapping},
            logical=${logical}, ask_after=${ask_after})
    callbacks:
    - set_round_rate(${round_rate})

documentation: |-
    Has a served decoder decode each shot. It sends a reset, an enqueue for each round, and a get.

    A decoder holds one shot at a time, so each Remote Decoder needs a Decoder Id or a server of its own.

    Connect it to a Ring Transport, or give a server's endpoint, such as 5000 or "transport=shm name=mine".

    A shot must have the bits that the server expects. For a Decoder Handler whose model has a circuit, either set its Takes Detectors, or send model.circuit.num_measurements bits.

    If Bits in Each Round is empty, a shot is one round. If Rounds a Second is 0, rounds are sent as fast as the ring accepts them. With Lockstep, each round waits until all earlier calls are answered.

    A shot's last enqueue names the Final Mapping, which a task graph needs to end the shot. After each number of rounds in Ask After Rounds, the block also asks in mid-shot. The output Mid-shot has a byte for each such time and each observable: its bit, or 2 if that was not ready.

    The output Seconds is the time from when a shot's last round was due until its answer came. If the status output is not connected, a status other than 0 ends the flowgraph with an error.

    While the flowgraph runs, only Rounds a Second can change, also by a number on the message port.

file_format: 1

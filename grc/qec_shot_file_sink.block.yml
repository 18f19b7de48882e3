id: qec_shot_file_sink
label: Shot File Sink
category: '[QEC]/Sinks'
flags: [python]

parameters:
-   id: path
    label: File
    dtype: file_save
-   id: num_bits
    label: Bits a Shot
    dtype: int
    default: model.num_observables
-   id: format
    label: Format
    dtype: enum
    default: '01'
    options: ['01', b8, r8, ptb64, hits, dets, digits, floats]
-   id: kind
    label: Holds
    dtype: enum
    default: observables
    options: [detectors, observables, measurements]
    option_labels: [Detectors, Observables, Measurements]
    hide: ${ 'none' if format == 'dets' else 'all' }

inputs:
-   label: shots
    domain: stream
    dtype: ${ 'float' if format == 'floats' else 'byte' }
    vlen: ${ 1 if format == 'floats' else max(1, (num_bits + 7) // 8) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_writable(path) }

asserts:
- ${ 0 <= num_bits <= 2**27 }
- ${ format != 'digits' or num_bits == 8 }
- ${ format != 'floats' or num_bits == 32 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.shot_file_sink(${path}, ${num_bits}, format='${format}', kind='${kind}')

documentation: |-
    Writes shots in one of Stim's formats to a file or a pipe. The path - is standard output. A relative path starts from the folder in which the flowgraph runs.

    To write a decoder's status, choose 8 bits and the digits format. To write its gap, choose 32 bits and the floats format.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1

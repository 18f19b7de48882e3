id: qec_shot_file_source
label: Shot File Source
category: '[QEC]/Sources'
flags: [python]

parameters:
-   id: path
    label: File
    dtype: file_open
-   id: num_bits
    label: Bits a Shot
    dtype: int
    default: model.num_detectors
-   id: format
    label: Format
    dtype: enum
    default: b8
    options: ['01', b8, r8, ptb64, hits, dets]
-   id: kind
    label: Holds
    dtype: enum
    default: detectors
    options: [detectors, observables, measurements]
    option_labels: [Detectors, Observables, Measurements]
    hide: ${ 'none' if format == 'dets' else 'all' }
-   id: appended_observables
    label: Appended Observables
    dtype: int
    default: '0'
    hide: part
-   id: num_shots
    label: Most Shots
    dtype: int
    default: '0'
    hide: part
-   id: repeat
    label: Repeat
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part

outputs:
-   label: shots
    domain: stream
    dtype: byte
    vlen: ${ max(1, (num_bits + 7) // 8) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_readable(path, repeat) }
-   label: truth
    domain: stream
    dtype: byte
    vlen: ${ max(1, (appended_observables + 7) // 8) }
    optional: true
    hide: ${ appended_observables == 0 }

asserts:
- ${ num_bits >= 0 and appended_observables >= 0 }
- ${ 0 < num_bits + appended_observables <= 2**27 }
- ${ 0 <= num_shots < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.shot_file_source(${path}, ${num_bits}, format='${format}', kind='${kind}',
            appended_observables=${appended_observables}, num_shots=${num_shots}, repeat=${repeat})

documentation: |-
    Reads shots in one of Stim's formats from a file or a pipe. The path - is standard input. A relative path starts from the folder in which the flowgraph runs.

    If each shot ends with its observables, give their number, and they come out of a second port. Most Shots is the maximum number of shots to read, and 0 reads them all.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1

id: qec_model
label: QEC Model
category: '[QEC]/Models'
flags: [show_id, python]

parameters:
-   id: source
    label: Source
    dtype: enum
    default: builtin
    options: [builtin, circuit, dem]
    option_labels: [Built-in circuit, Circuit file, Model file]
-   id: path
    label: File
    dtype: file_open
    hide: ${ 'all' if source == 'builtin' else 'none' }
-   id: code
    label: Code
    dtype: string
    default: surface
    options: [surface, repetition, color, bb72, bb144, bb288]
    hide: &builtin_only ${ 'none' if source == 'builtin' else 'all' }
-   id: distance
    label: Distance
    dtype: int
    default: '0'
    hide: *builtin_only
-   id: rounds
    label: Rounds
    dtype: int
    default: '0'
    hide: *builtin_only
-   id: p
    label: Noise
    dtype: real
    default: '0.001'
    hide: *builtin_only
-   id: basis
    label: Memory Basis
    dtype: string
    default: Z
    options: [Z, X]
    hide: *builtin_only
-   id: keep
    label: Detectors
    dtype: enum
    default: all
    options: [all, Z, X]
    option_labels: [All, Z only, X only]
    hide: ${ 'all' if source == 'dem' else 'part' if keep == 'all' else 'none' }

value: >-
    ${ qec.model.from_dem_file(path) if source == 'dem' else
    (lambda whole, keep: whole if keep == 'all' else whole.one_basis(keep))(
    qec.model.from_circuit(qec.circuit.from_file(path) if source == 'circuit' else
    qec.circuit.builtin(code, distance=distance, rounds=rounds, p=p, basis=basis)), str(keep)) }

asserts:
- ${ source != 'builtin' or 0 <= p <= 0.5 }
- ${ source != 'builtin' or min(distance, rounds) >= 0 }

templates:
    imports: from gnuradio import qec
    var_make: |-
        % if source == 'dem':
        self.${id} = ${id} = qec.model.from_dem_file(${path})
        % elif source == 'circuit':
        self.${id} = ${id} = qec.model.from_circuit(qec.circuit.from_file(${path}))
        % else:
        self.${id} = ${id} = qec.model.from_circuit(qec.circuit.builtin(
            ${code}, distance=${distance}, rounds=${rounds}, p=${p}, basis=${basis}))
        % endif
        % if source != 'dem' and keep != 'all':
        self.${id} = ${id} = ${id}.one_basis('${keep}')
        % endif

documentation: |-
    An error model, for the other QEC blocks to name. They take their item sizes from it.

    For stock blocks, use its detector_bytes and observable_bytes. A distance of 0 is the code's own
    (or 5), and 0 rounds is as many as the distance. Keeping the detectors of one basis makes a smaller model,
    which no longer has its circuit.

file_format: 1

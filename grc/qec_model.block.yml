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
-   id: noise
    label: Noise Model
    dtype: string
    default: uniform
    options: [uniform, si1000]
    option_labels: [Uniform, SI1000]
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
    ${ qec._grc.builtin_model(code, distance, rounds, p, basis, str(keep), noise) if source == 'builtin' else
    qec._grc.model_from_file(path, source == 'circuit', keep) }

templates:
    imports: |-
        from gnuradio import qec
    # GRC would take any bare word here, such as model or rounds, for a variable that this one
    # depends on, and then refuse to derive that variable from this one. It skips quoted words.
    var_make: |-
        % if source == 'dem':
        self.${id} = ${id} = getattr(qec, 'model').from_dem_file(${path})
        % elif source == 'circuit':
        self.${id} = ${id} = getattr(qec, 'model').from_circuit(getattr(qec, 'circuit').from_file(${path}))
        % else:
        self.${id} = ${id} = getattr(qec, 'model').from_circuit(getattr(qec, 'circuit').builtin(
            ${code}, **{'distance': ${distance}, 'rounds': ${rounds}, 'p': ${p}, 'basis': ${basis},
            'noise': ${noise}}))
        % endif
        % if source != 'dem' and keep != 'all':
        self.${id} = ${id} = ${id}.one_basis('${keep}')
        % endif
    # This makes the model again when a variable that it depends on changes, such as by a slider.
    callbacks:
    - |-
        <% from gnuradio.qec._grc import callbacks_that_read %>\
        self.set_${id}(getattr(qec, 'model').\
        % if source == 'dem':
        from_dem_file(${path})\
        % elif source == 'circuit':
        from_circuit(getattr(qec, 'circuit').from_file(${path}))\
        % else:
        from_circuit(getattr(qec, 'circuit').builtin(${code}, **{'distance': ${distance}, \
        'rounds': ${rounds}, 'p': ${p}, 'basis': ${basis}, 'noise': ${noise}}))\
        % endif
        ${ "" if source == 'dem' or keep == 'all' else ".one_basis('%s')" % keep })\
        ${ callbacks_that_read(str(id)) }

documentation: |-
    A detector error model. The other QEC blocks name this variable, and take their item sizes from it. Give it the id model, because new blocks refer to that id by default.

    A distance of 0 means the code's own distance, or 5 if it has no fixed one. 0 rounds means as many as the distance. Noise is a probability, up to 0.5, or up to 0.1 with the SI1000 noise model. Keeping only the detectors of one basis makes a smaller model, which no longer has a circuit.

    A circuit file is in Stim's .stim format, and a model file in its .dem format. The editor looks for a relative path beside the flowgraph's file, and then in the folder in which it was started.

    When a variable in these parameters changes, as with a slider on Noise, the model is made again. The samplers and the Decoders follow it. For that, only the probabilities may change, and Noise must start above 0. Other blocks keep the first model.

    To size the ports of stock blocks, use the model's detector_bytes and observable_bytes.

file_format: 1

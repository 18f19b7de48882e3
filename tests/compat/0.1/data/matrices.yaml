# These are CUDA-Q's keys, so the file can be exported.
decoders:
  - id: 0
    type: pymatching
    dispatch: host
    block_size: 3
    syndrome_size: 2
    H_sparse: [0, 1, -1, 1, 2, -1]
    O_sparse: [0, -1]
    D_sparse: [0, 1, -1, 1, 2, -1]
    decoder_custom_args:
      error_rate_vec: [0.1, 0.12, 0.15]
      merge_strategy: smallest_weight
  - id: 1
    type: nv-qldpc-decoder
    block_size: 3
    syndrome_size: 2
    H_sparse: [0, 1, -1, 1, 2, -1]
    O_sparse: [0, -1, 1, -1, 2, -1]
    D_sparse: [0, -1, 1, -1]
    decoder_custom_args:
      use_sparsity: true
      error_rate_vec: [0.1, 0.12, 0.15]
      bp_method: 3
      composition: 1
      gamma0: 0.125
      gamma_dist: [-0.24, 0.66]
      max_iterations: 60
      proc_float: fp32
      srelay_config: {pre_iter: 20, num_sets: 3, stopping_criterion: NConv, stop_nconv: 1}
  - id: 7
    type: single_error_lut
    dem_chunks:
      seam: {from: next, to: last}
      num_rounds: 4
      connections: [{from: first, to: bulk}, {from: bulk, to: bulk}, {from: bulk, to: final}]
      phases:
        - name: first
          spec: {num_faults: 1, error_rates: [0.01], H_sparse: [0, -1], O_sparse: [0, -1]}
        - name: bulk
          spec:
            num_faults: 2
            error_rates: [0.02, 0.03]
            O_sparse: [0, -1]
            seam_specs:
              - {name: last, spec: {H_sparse: [0, 1, -1]}}
              - {name: next, spec: {H_sparse: [1, -1]}}
        - name: final
          spec:
            num_faults: 1
            error_rates: [0.04]
            O_sparse: [0, -1]
            seam_specs: [{name: last, spec: {H_sparse: [0, -1]}}]

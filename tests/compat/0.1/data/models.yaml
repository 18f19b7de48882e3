device: host # The default.
transport:
  provider: udp
  args: [--bind=127.0.0.1, --slot-size=512]
  device_graph: {provider: udp, args: [--num-slots=4]}
decoders:
  - {id: 0, type: pymatching, circuit: repetition.stim, device: host}
  - {id: 1, type: matching, dem: line.dem, D_sparse: [0, 1, -1, 1, 2, -1], check_counter: true}
  - {id: 2, type: single_error_lut, dem: independent.dem, fail_on_give_up: true}
  - {id: 3, type: relay_bp, dem: line.dem, dispatch: device_graph}
  - {id: 4, type: bp_osd, dem: line.dem, dispatch: device_graph, scheduler: true}
  - {id: 5, type: relay_bp, dem: line.dem, dispatch: shared}
  - id: 6
    type: matching
    circuit: repetition.stim
    windows: {endless: true, step: 3, buffer: 3, threads: 1, max_backlog: 1000}
  - {id: 7, type: auto, circuit: repetition.stim, windows: {round_sizes: [2], step: 2, buffer: 3}}
  - id: 8
    type: sliding_window
    circuit: repetition.stim
    decoder_custom_args:
      inner_decoder_name: bp_osd
      inner_decoder_params: {max_iter: 20}
      num_syndromes_per_round: 2
      num_boundary_syndromes: 2
      window_size: 5
      step_size: 2
      straddle_start_round: false
      straddle_end_round: true
  - id: 9
    type: sliding_window
    dem: line.dem
    decoder_custom_args:
      inner_decoder_name: pymatching
      error_rate_vec: [0.1, 0.12, 0.15]
      num_syndromes_per_round: 1
      window_size: 2

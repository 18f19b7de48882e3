decoders:
  - {id: 0, type: pymatching, circuit: repetition.stim}
  - {id: 5, type: matching, dem: line.dem, dispatch: shared, device: host, gap: true}

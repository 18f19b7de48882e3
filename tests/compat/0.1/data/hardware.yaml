device: [host, host]
decoders:
  - {id: 0, type: pymatching, dem: line.dem, cuda_device_id: 0}
  - {id: 1, type: pymatching, dem: line.dem, core: 0}

decoders:
  - {id: 0, type: single_error_lut, dem: line.dem, dispatch: device_graph}
transport: {provider: udp}

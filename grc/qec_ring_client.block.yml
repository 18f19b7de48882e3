id: qec_ring_client
label: Ring Client
category: '[QEC]/Rings'
flags: [python]

parameters:
-   id: function
    label: Function
    dtype: string
    default: echo
-   id: itemsize
    label: Item Bytes
    dtype: int
    default: '8'
-   id: result_bytes
    label: Result Bytes
    dtype: int
    default: '8'
-   id: key
    label: Routing Key
    dtype: raw
    default: None
    hide: ${ 'part' if key is None else 'none' }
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

inputs:
-   label: items
    domain: qec_gpu
    dtype: byte
    vlen: ${ itemsize }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_none_or_unsigned(key, 64) or qec._grc.check_endpoint(endpoint) }

outputs:
-   label: out
    domain: qec_gpu
    dtype: ${ 'byte' if result_bytes else 'int' }
    vlen: ${ max(result_bytes, 1) }
    optional: true
-   label: status
    domain: qec_gpu
    dtype: int
    optional: true
    hide: ${ result_bytes == 0 }
-   id: ring
    domain: qec_ring
    dtype: message
    optional: ${ len(endpoint) > 0 }

asserts:
- ${ 0 < itemsize <= 2**30 }
- ${ len(function) > 0 or itemsize >= 4 }
- ${ 0 <= result_bytes <= 2**30 }
- ${ timeout > 0 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.ring_client(${function}, ${itemsize}, ${result_bytes}, key=${key},
            endpoint=${endpoint}, timeout=${timeout})

documentation: |-
    Sends each item as one call, and outputs the results in the same order. With 0 result bytes, its only output is the status. If no function is given, the first 4 bytes of each item are its function id.

    Connect it to a Ring Transport, or give the endpoint of a transport in another process, such as "transport=udp port=5000" or "transport=shm name=mine". If there is a routing key, it is put before each item.

    If the status output is not connected, a status other than 0 ends the flowgraph with an error.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1

id: qec_mesh
label: Device Mesh
category: '[QEC]/Devices'
flags: [show_id, python]

parameters:
-   id: members
    label: Members
    dtype: string
    default: host,host
-   id: num_queues
    label: Queues
    dtype: int
    default: '2'
    hide: part

value: ${ qec._grc.mesh(members, num_queues) }

templates:
    imports: |-
        from gnuradio import qec
    # GRC would take the bare word mesh for a variable that this one depends on.
    var_make: self.${id} = ${id} = getattr(qec, 'mesh')(${members}, ${num_queues})

documentation: |-
    Several devices as one, for other blocks to name as their Device.

    Members is a list with commas, of GPUs (cuda:0,cuda:1), partitions (cuda:0/0-7,cuda:0/8-) or host workers (host,host). A decoder shares its shots among them. Another block runs on the first, or on the one that it names, such as mesh.members[1].

file_format: 1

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
    A group of devices that are used as one. Other blocks name this variable as their Device.

    Members is a list with commas, of GPUs (cuda:0,cuda:1), partitions of a GPU (cuda:0/0-7,cuda:0/8-) or host workers (host,host). A decoder shares its shots among the members. Any other block runs on the first member, unless it names another, as in mesh.members[1].

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1

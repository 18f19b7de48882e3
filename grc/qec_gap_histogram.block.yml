id: qec_gap_histogram
label: Gap Histogram
category: '[QEC]/Sinks'
flags: [python]

parameters:
-   id: report
    label: Log at the End
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part

inputs:
-   label: gap
    domain: stream
    dtype: float
-   label: failed
    domain: stream
    dtype: byte

templates:
    imports: from gnuradio import qec
    make: qec.gap_histogram(report=${report})

documentation: |-
    Counts right and wrong shots by their gaps, in bins of a quarter of a nat. Connect a decoder's Gap, and the output of an Error Counter that counts the same shots.

    At the end it logs the failures that a few thresholds would leave. Its bins() method can be called at any time.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1

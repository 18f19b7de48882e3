#!/usr/bin/env python3
# -*- coding: utf-8 -*-

#
# SPDX-License-Identifier: GPL-3.0
#
# GNU Radio Python Flow Graph
# Title: Streams
# GNU Radio version: 3.10.5.1

from gnuradio import gr
from gnuradio.filter import firdes
from gnuradio.fft import window
import sys
import signal
from argparse import ArgumentParser
from gnuradio.eng_arg import eng_float, intx
from gnuradio import eng_notation
from gnuradio import qec




class streams(gr.top_block):

    def __init__(self):
        gr.top_block.__init__(self, "Streams", catch_exceptions=True)

        ##################################################
        # Variables
        ##################################################
        self.mesh = mesh = getattr(qec, 'mesh')('host,host', 2)

        ##################################################
        # Blocks
        ##################################################

        self.zeros = qec.null_source(1 * 1, device='auto', ring_bytes=0)
        self.void = qec.null_sink(1 * 1, device='auto', ring_bytes=0)
        self.twice = qec.add('int8', vlen=1, device='auto', ring_bytes=0)
        self.triple = qec.multiply_const('int8', 3, vlen=1,
            device='auto', ring_bytes=0)
        self.split = qec.vector_to_stream(1 * 1, 2,
            device='auto', ring_bytes=0)
        self.source = qec.shot_file_source('surface.b8', 8, format='b8', kind='detectors',
            appended_observables=0, num_shots=0, repeat=False)
        self.saved_zeros = qec.shot_file_sink('zeros.out', 8, format='b8', kind='observables')
        self.saved = qec.shot_file_sink('streams.out', 8, format='b8', kind='observables')
        self.same = qec.copy(1 * 1, device=mesh.members[1], ring_bytes=0)
        self.rates = qec.bit_rates(8, 16, device='auto', ring_bytes=0)
        self.probe = qec.rate_probe(1 * 1, period=0.5,
            device='auto', ring_bytes=0)
        self.packed = qec.pack_bits(8, device='auto', ring_bytes=0)
        self.paced = qec.throttle(1 * 1, 1000000.0,
            device='auto', ring_bytes=0)
        self.odd = qec.bitwise_xor(1 * 1, device='auto', ring_bytes=0)
        self.loose = qec.unpack_bits(8, device='auto', ring_bytes=0)
        self.late = qec.delay(1 * 1, 2, device='auto', ring_bytes=0)
        self.join = qec.stream_to_vector(1 * 1, 2,
            device='auto', ring_bytes=0)
        self.gather = qec.interleave(1 * 1, 2, blocksize=2,
            device='auto', ring_bytes=0)
        self.first = qec.head(1 * 1, 30, device='auto', ring_bytes=0)
        self.few = qec.head(1 * 1, 3, device='auto', ring_bytes=0)
        self.discarded_rates = qec.null_sink(4 * 8, device='auto', ring_bytes=0)
        self.deal = qec.deinterleave(1 * 1, 2, blocksize=2,
            device='auto', ring_bytes=0)
        self.chosen = qec.select_bits(8, [7, 6, 5, 4, 3, 2, 1, 0], device='auto', ring_bytes=0)


        ##################################################
        # Connections
        ##################################################
        self.connect((self.chosen, 0), (self.same, 0))
        self.connect((self.deal, 0), (self.gather, 0))
        self.connect((self.deal, 1), (self.gather, 1))
        self.connect((self.first, 0), (self.paced, 0))
        self.connect((self.gather, 0), (self.join, 0))
        self.connect((self.join, 0), (self.split, 0))
        self.connect((self.late, 0), (self.odd, 1))
        self.connect((self.late, 0), (self.triple, 0))
        self.connect((self.loose, 0), (self.packed, 0))
        self.connect((self.odd, 0), (self.deal, 0))
        self.connect((self.paced, 0), (self.late, 0))
        self.connect((self.packed, 0), (self.chosen, 0))
        self.connect((self.rates, 0), (self.discarded_rates, 0))
        self.connect((self.same, 0), (self.probe, 0))
        self.connect((self.same, 0), (self.rates, 0))
        self.connect((self.same, 0), (self.void, 0))
        self.connect((self.split, 0), (self.loose, 0))
        self.connect((self.triple, 0), (self.twice, 0))
        self.connect((self.triple, 0), (self.twice, 1))
        self.connect((self.twice, 0), (self.odd, 0))
        self.connect((self.zeros, 0), (self.few, 0))
        self.connect((self.few, 0), (self.saved_zeros, 0))
        self.connect((self.same, 0), (self.saved, 0))
        self.connect((self.source, 0), (self.first, 0))


    def get_mesh(self):
        return self.mesh

    def set_mesh(self, mesh):
        self.mesh = mesh




def main(top_block_cls=streams, options=None):
    tb = top_block_cls()

    def sig_handler(sig=None, frame=None):
        tb.stop()
        tb.wait()

        sys.exit(0)

    signal.signal(signal.SIGINT, sig_handler)
    signal.signal(signal.SIGTERM, sig_handler)

    tb.start()

    tb.wait()


if __name__ == '__main__':
    main()

#!/usr/bin/env python3
# -*- coding: utf-8 -*-

#
# SPDX-License-Identifier: GPL-3.0
#
# GNU Radio Python Flow Graph
# Title: Decoding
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




class decoding(gr.top_block):

    def __init__(self):
        gr.top_block.__init__(self, "Decoding", catch_exceptions=True)

        ##################################################
        # Variables
        ##################################################
        self.z_only = z_only = getattr(qec, 'model').from_circuit(getattr(qec, 'circuit').builtin(
            'surface', **{'distance': 3, 'rounds': 0, 'p': 0.001, 'basis': 'Z'}))
        self.z_only = z_only = z_only.one_basis('Z')
        self.model = model = getattr(qec, 'model').from_circuit(getattr(qec, 'circuit').from_file('independent.stim'))
        self.memory = memory = getattr(qec, 'model').from_circuit(getattr(qec, 'circuit').builtin(
            'repetition', **{'distance': 3, 'rounds': 12, 'p': 0.001, 'basis': 'Z'}))
        self.hypergraph = hypergraph = getattr(qec, 'model').from_dem_file('hypergraph.dem')

        ##################################################
        # Blocks
        ##################################################

        self.decoder = qec.decoder(model, 'auto',
            outputs=['observables', 'status'],
            device='auto', ring_bytes=0, **dict())
        self.windows = qec.window_decoder(memory, 'pymatching', num_patches=1, endless=False,
            repeats=0 if False else 0, round_sizes=[],
            step=3, buffer=3, max_backlog=0,
            device='auto', ring_bytes=0, **dict())
        self.window_status = qec.shot_file_sink('window_status.out', 8, format='b8', kind='observables')
        self.simulator = qec.readout_simulator([[-1, -1]], [[1, 1]], 0.01, qubits=[0, 0, 0, 0, 0, 0], seed=1,
            device='auto', ring_bytes=0)
        self.sampler = qec.circuit_sampler(model.circuit, num_shots=32, seed=1,
            measurements=True)
        self.rounds = qec.round_sampler(memory, num_patches=1, endless=False,
            repeats=0 if False else 0, round_sizes=[],
            num_shots=0 if False else 2, seed=1,
            device='auto', ring_bytes=0)
        self.relay_status = qec.shot_file_sink('relay_status.out', 8, format='b8', kind='observables')
        self.relay_predictions = qec.shot_file_sink('relay_predictions.out', 3, format='b8', kind='observables')
        self.relay = qec.decoder(hypergraph, 'relay_bp',
            outputs=['observables', 'status'],
            device='auto', ring_bytes=0, **dict(precision='single', pre_iter=3, num_sets=1, set_max_iter=3))
        self.predictions = qec.shot_file_sink('predictions.out', 4, format='b8', kind='observables')
        self.plain = qec.decoder(model, 'auto',
            outputs=['observables'],
            device='auto', ring_bytes=0, **dict())
        self.failures = qec.shot_file_sink('failures.out', 8, format='b8', kind='observables')
        self.events = qec.detection_events(model.circuit, device='auto', ring_bytes=0)
        self.errors = qec.model_sampler(hypergraph, num_shots=32, seed=1,
            device='auto', ring_bytes=0)
        self.discriminator = qec.readout_discriminator([[1, 1]], [0], qubits=[0, 0, 0, 0, 0, 0],
            device='auto', ring_bytes=0)
        self.counter = qec.error_counter(model.num_observables, with_status=True, report=True)
        self.corrections = qec.null_sink(1 * 1, device='auto', ring_bytes=0)


        ##################################################
        # Connections
        ##################################################
        self.connect((self.discriminator, 0), (self.events, 0))
        self.connect((self.errors, 0), (self.relay, 0))
        self.connect((self.events, 0), (self.decoder, 0))
        self.connect((self.events, 0), (self.plain, 0))
        self.connect((self.rounds, 0), (self.windows, 0))
        self.connect((self.simulator, 0), (self.discriminator, 0))
        self.connect((self.windows, 0), (self.corrections, 0))
        self.connect((self.counter, 0), (self.failures, 0))
        self.connect((self.decoder, 0), (self.counter, 0))
        self.connect((self.decoder, 1), (self.counter, 2))
        self.connect((self.events, 1), (self.counter, 1))
        self.connect((self.plain, 0), (self.predictions, 0))
        self.connect((self.relay, 0), (self.relay_predictions, 0))
        self.connect((self.relay, 1), (self.relay_status, 0))
        self.connect((self.windows, 1), (self.window_status, 0))
        self.connect((self.sampler, 0), (self.simulator, 0))


    def get_z_only(self):
        return self.z_only

    def set_z_only(self, z_only):
        self.z_only = z_only

    def get_model(self):
        return self.model

    def set_model(self, model):
        self.model = model

    def get_memory(self):
        return self.memory

    def set_memory(self, memory):
        self.memory = memory

    def get_hypergraph(self):
        return self.hypergraph

    def set_hypergraph(self, hypergraph):
        self.hypergraph = hypergraph




def main(top_block_cls=decoding, options=None):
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

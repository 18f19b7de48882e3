#!/usr/bin/env python3
# -*- coding: utf-8 -*-

#
# SPDX-License-Identifier: GPL-3.0
#
# GNU Radio Python Flow Graph
# Title: Rings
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
import shlex




class rings(gr.top_block):

    def __init__(self):
        gr.top_block.__init__(self, "Rings", catch_exceptions=True)

        ##################################################
        # Variables
        ##################################################
        self.model = model = getattr(qec, 'model').from_dem_file('surface.dem')

        ##################################################
        # Blocks
        ##################################################

        self.tapped = qec.shot_file_sink('tapped.out', 24, format='b8', kind='observables')
        self.tap = qec.ring_tap(function='reverse', arg_bytes=3, result_bytes=0)
        self.shots = qec.shot_file_source('surface.b8', 24, format='b8', kind='detectors',
            appended_observables=0, num_shots=16, repeat=False)
        self.shared_ring = qec.ring_transport('local', arguments=shlex.split(''), core=None,
            outlives_faults=False)
        self.ring = qec.ring_transport('udp', arguments=shlex.split('--port=0'), core=None,
            outlives_faults=False)
        self.reversed_items = qec.shot_file_sink('reversed.out', 24, format='b8', kind='observables')
        self.reverse_client = qec.ring_client('reverse', 3, 3, key=None,
            endpoint='', timeout=10)
        self.reverse = qec.ring_handler('reverse', lambda args: args[::-1], key=None)
        self.remote = qec.remote_decoder(model.num_detectors, model.num_observables, decoder_id=2,
            round_bits=[8, 16], round_rate=0, lockstep=False,
            endpoint='', timeout=10)
        self.loop = qec.host_dispatcher(device='auto', core=None)
        self.host_loop = qec.host_dispatcher(device='auto', core=None)
        self.handler = qec.decoder_handler(model, 'pymatching', decoder_id=2, dispatch='host',
            scheduler=False, device='auto',
            detector_matrix=None, takes_detectors=False,
            fail_on_give_up=False, check_counter=False,
            windows=None, **dict())
        self.echoed = qec.shot_file_sink('echoed.out', 24, format='b8', kind='observables')
        self.echo_client = qec.ring_client('echo', 3, 3, key=None,
            endpoint='', timeout=10)
        self.echo = qec.echo_handler('echo', key=None, mode='call',
            num_workers=1)
        self.device_loop = qec.device_dispatcher(device='auto')
        self.corrections = qec.shot_file_sink('corrections.out', 1, format='b8', kind='observables')
        self.calls = qec.null_sink(1 * 24, device='auto', ring_bytes=0)


        ##################################################
        # Connections
        ##################################################
        self.msg_connect((self.device_loop, 'calls'), (self.echo, 'calls'))
        self.msg_connect((self.host_loop, 'calls'), (self.reverse, 'calls'))
        self.msg_connect((self.loop, 'calls'), (self.handler, 'calls'))
        self.connect((self.tap, 0), (self.calls, 0))
        self.connect((self.echo_client, 0), (self.echoed, 0))
        self.connect((self.remote, 0), (self.corrections, 0))
        self.connect((self.reverse_client, 0), (self.reversed_items, 0))
        self.connect((self.tap, 1), (self.tapped, 0))
        self.msg_connect((self.echo_client, 'ring'), (self.shared_ring, 'ring'))
        self.msg_connect((self.remote, 'ring'), (self.ring, 'ring'))
        self.msg_connect((self.reverse_client, 'ring'), (self.shared_ring, 'ring'))
        self.msg_connect((self.ring, 'ring'), (self.loop, 'ring'))
        self.msg_connect((self.shared_ring, 'ring'), (self.device_loop, 'ring'))
        self.msg_connect((self.shared_ring, 'ring'), (self.host_loop, 'ring'))
        self.msg_connect((self.shared_ring, 'ring'), (self.tap, 'ring'))
        self.connect((self.shots, 0), (self.echo_client, 0))
        self.connect((self.shots, 0), (self.remote, 0))
        self.connect((self.shots, 0), (self.reverse_client, 0))


    def get_model(self):
        return self.model

    def set_model(self, model):
        self.model = model




def main(top_block_cls=rings, options=None):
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

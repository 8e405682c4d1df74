package io.rdmaasync.internal.verbs;

import static io.rdmaasync.glue.VerbsConstants.IBV_QPS_INIT;
import static io.rdmaasync.glue.VerbsConstants.IBV_QPS_RTR;
import static io.rdmaasync.glue.VerbsConstants.IBV_QPS_RTS;

import io.rdmaasync.DeviceInfo;
import io.rdmaasync.DeviceInfo.LinkLayer;
import io.rdmaasync.Endpoint;
import io.rdmaasync.Gid;
import io.rdmaasync.QueuePairOptions;
import io.rdmaasync.glue.CmStructs.CmId;
import io.rdmaasync.glue.ErrnoException;
import io.rdmaasync.glue.Field;
import io.rdmaasync.glue.Memory;
import io.rdmaasync.glue.RdmaCm;
import io.rdmaasync.glue.Scratch;
import io.rdmaasync.glue.VerbsStructs.AhAttr;
import io.rdmaasync.glue.VerbsStructs.QpAttr;
import io.rdmaasync.internal.provider.ManagedLink;

/**
 * Takes a queue pair to RTS with the path that rdma_cm has found, and with its own options.
 *
 * @param serves how many of the peer's reads and atomics it serves at once
 * @param starts how many it starts at once
 */
record CmTransitions(
    Scratch scratch, CmEndpoint link, VerbsQueuePair queuePair, int serves, int starts) {

  ManagedLink.Ends ready(boolean accepting) throws ErrnoException {
    return link.manager.isIwarp() ? readyOnIwarp(accepting) : readyOnInfiniBandOrRoce();
  }

  /** The kernel itself moves the queue pair to RTS, once it has the TCP connection. */
  private ManagedLink.Ends readyOnIwarp(boolean accepting) throws ErrnoException {
    if (accepting) {
      queuePair.apply(transition("INIT to RTR", IBV_QPS_RTR));
    }
    int mtu = link.manager.port().activeMtu();
    return new ManagedLink.Ends(
        end(0, addressOf(CmId.SRC_STORAGE), queuePair.number(), 0, mtu),
        end(0, addressOf(CmId.DST_STORAGE), 0, 0, mtu));
  }

  private ManagedLink.Ends readyOnInfiniBandOrRoce() throws ErrnoException {
    QueuePairOptions options = queuePair.spec().options();
    // INIT is entered again to set the partition, which is known only now. Posted receives stay.
    queuePair.apply(transition("INIT to INIT", IBV_QPS_INIT));
    Transition receive = transition("INIT to RTR", IBV_QPS_RTR).asResponder(serves);
    long path = QpAttr.AH_ATTR.at(receive.attributes());
    overridePath(path, options);
    queuePair.apply(receive);
    Transition send = transition("RTR to RTS", IBV_QPS_RTS).asRequester(options, starts);
    queuePair.apply(send);
    DeviceInfo port = link.manager.port();
    int mtu = Units.mtuBytes(QpAttr.PATH_MTU.getInt(receive.attributes()));
    return new ManagedLink.Ends(
        end(
            port.lid(),
            Gid.fromBytes(CmId.SGID.getBytes(link.id)),
            queuePair.number(),
            QpAttr.SQ_PSN.getInt(send.attributes()),
            mtu),
        end(
            port.linkLayer() == LinkLayer.INFINIBAND ? AhAttr.DLID.getInt(path) : 0,
            Gid.fromBytes(CmId.DGID.getBytes(link.id)),
            QpAttr.DEST_QP_NUM.getInt(receive.attributes()),
            QpAttr.RQ_PSN.getInt(receive.attributes()),
            mtu));
  }

  /** Overrides the route's values, but only with options that differ from their defaults. */
  private static void overridePath(long path, QueuePairOptions options) {
    var defaults = QueuePairOptions.defaults();
    if (options.serviceLevel() != defaults.serviceLevel()) {
      AhAttr.SL.setInt(path, options.serviceLevel());
    }
    if (options.trafficClass() != defaults.trafficClass()) {
      AhAttr.TRAFFIC_CLASS.setInt(path, options.trafficClass());
    }
    if (options.hopLimit() != defaults.hopLimit()) {
      AhAttr.HOP_LIMIT.setInt(path, options.hopLimit());
    }
  }

  private Transition transition(String name, int state) throws ErrnoException {
    var transition = new Transition(scratch, name, state);
    long mask = scratch.allocate(Integer.BYTES);
    RdmaCm.initQpAttr(link.id, transition.attributes(), mask);
    return transition.filled(Memory.getInt(mask));
  }

  private Gid addressOf(Field member) {
    return Gid.of(SocketAddresses.read(member.at(link.id)).getAddress());
  }

  private Endpoint end(int lid, Gid gid, int number, int sequence, int mtu) {
    return Endpoint.of(lid, gid, number & 0xffffff, sequence & 0xffffff)
        .withMtu(mtu)
        .withReadDepth(starts);
  }
}

package io.canalpg.internal.server.net;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.nio.NioChannelOption;
import jdk.net.ExtendedSocketOptions;

/**
 * Acknowledges TCP segments at once. The stock Java client writes a request in pieces with Nagle's algorithm on, so
 * each piece waits for the one before to be acknowledged: 40 ms a batch, if the kernel is left to delay that. The
 * option does not stick, and only Linux has it.
 */
final class QuickAck extends ChannelInboundHandlerAdapter {
    private static final ChannelOption<Boolean> TCP_QUICKACK = NioChannelOption.of(ExtendedSocketOptions.TCP_QUICKACK);

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        if (context.channel().isActive() && !context.channel().config().setOption(TCP_QUICKACK, true)) {
            context.pipeline().remove(this);
        }
        context.fireChannelReadComplete();
    }
}

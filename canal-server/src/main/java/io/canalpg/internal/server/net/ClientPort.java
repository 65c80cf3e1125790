package io.canalpg.internal.server.net;

import io.canalpg.internal.protocol.Address;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Frames;
import io.canalpg.internal.server.config.Credentials;
import io.canalpg.internal.server.destination.Destination;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.netty.handler.stream.ChunkedWriteHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The listening socket and its event loops. */
public final class ClientPort implements AutoCloseable {
    private static final int MAX_EVENT_LOOPS = 4;

    private final EventLoopGroup loops;

    public ClientPort(InetSocketAddress address, Credentials credentials, Map<String, Destination> destinations) {
        int threads = Math.min(MAX_EVENT_LOOPS, Runtime.getRuntime().availableProcessors());
        loops = new MultiThreadIoEventLoopGroup(
                threads, new DefaultThreadFactory("clients"), NioIoHandler.newFactory());
        SecureRandom random = new SecureRandom();
        ChannelFuture bound = new ServerBootstrap()
                .group(loops)
                .channel(NioServerSocketChannel.class)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childHandler(new ChannelInitializer<Channel>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline().addLast(new QuickAck());
                        addProtocol(channel, new Login(credentials, random), destinations);
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            close();
            throw new Failure(
                    Failure.Code.PORT_UNAVAILABLE,
                    "cannot listen on " + new Address(address.getHostString(), address.getPort()) + ": "
                            + bound.cause().getMessage() + ".",
                    "stop what uses that port, or change canal.port or canal.ip.");
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // nothing is left to do about a close that fails
    static void addProtocol(Channel channel, Login login, Map<String, Destination> destinations) {
        // The id keeps a new connection apart from a dead one that had the same address and port.
        String peer = String.valueOf(channel.remoteAddress()).replace("/", "") + " #" + channel.id();
        int header = Frames.LENGTH_BYTES;
        channel.pipeline()
                .addLast(
                        new LengthFieldBasedFrameDecoder(header + Frames.MAX_REQUEST_BYTES, 0, header, 0, header, true),
                        new ChunkedWriteHandler(),
                        new Session(
                                login, new Requests(destinations, channel.eventLoop(), peer, channel::close), peer));
    }

    /** Closes every connection, and returns when what they had received has been dealt with. */
    @Override
    public void close() {
        loops.shutdownGracefully(0, 5, TimeUnit.SECONDS).awaitUninterruptibly();
    }
}

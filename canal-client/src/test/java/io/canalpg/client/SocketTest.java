package io.canalpg.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.canalpg.internal.protocol.Frames;
import io.canalpg.internal.protocol.wire.Ack;
import io.canalpg.internal.protocol.wire.Handshake;
import io.canalpg.internal.protocol.wire.Messages;
import io.canalpg.internal.protocol.wire.PacketType;
import io.canalpg.protocol.Entry;
import io.canalpg.protocol.EntryType;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** The client against a peer that sends fixed bytes, one at a time. */
class SocketTest {
    @Test
    void framesMayArriveByteByByte() throws Exception {
        Messages batch = Messages.newBuilder()
                .setBatchId(7)
                .addMessages(Entry.newBuilder()
                        .setEntryType(EntryType.TRANSACTIONEND)
                        .build()
                        .toByteString())
                .build();
        try (ServerSocket peer = trickle(
                        Frames.encode(PacketType.HANDSHAKE, Handshake.getDefaultInstance()),
                        Frames.encode(PacketType.ACK, Ack.getDefaultInstance()),
                        Frames.encode(PacketType.MESSAGES, batch));
                CanalClient client = connect(peer)) {
            Batch received = client.getWithoutAck(1);

            assertThat(received.id()).isEqualTo(7);
            assertThat(received.changesWithBoundaries())
                    .extracting(Change::operation)
                    .containsExactly(Operation.COMMIT);
        }
    }

    @Test
    void anotherProtocolIsAClearError() throws Exception {
        try (ServerSocket peer = trickle("SSH-2.0-OpenSSH\r\n".getBytes(UTF_8))) {
            assertThatThrownBy(() -> connect(peer)).hasMessageStartingWith("UNREACHABLE: no Canal server at");
        }
    }

    private static CanalClient connect(ServerSocket peer) {
        return CanalClient.builder("127.0.0.1:" + peer.getLocalPort(), "example")
                .connect();
    }

    private static ServerSocket trickle(byte[]... frames) throws IOException {
        ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        CompletableFuture.runAsync(() -> {
            try (Socket socket = listener.accept()) {
                socket.setTcpNoDelay(true);
                for (byte[] frame : frames) {
                    for (byte value : frame) {
                        socket.getOutputStream().write(value);
                    }
                }
                socket.getInputStream().transferTo(OutputStream.nullOutputStream());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        return listener;
    }
}

package io.canalpg.internal.server.config;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * Everything in a {@code conf} folder, checked.
 *
 * @param registerIp the host to advertise; blank to derive it from {@code bind}
 * @param warnings what looks wrong but does not stop the server
 */
public record ServerConfig(
        InetSocketAddress bind,
        String registerIp,
        Credentials credentials,
        Path dataFolder,
        Duration flushPeriod,
        List<DestinationConfig> destinations,
        List<String> warnings) {}

package io.canalpg.internal.server.config;

import io.canalpg.internal.client.Ensemble;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * Everything in a {@code conf} folder, checked.
 *
 * @param registerIp the host to advertise; blank to derive it from {@code bind}
 * @param ensemble present in a cluster
 * @param warnings what looks wrong but does not stop the server
 */
public record ServerConfig(
        InetSocketAddress bind,
        String registerIp,
        Credentials credentials,
        Optional<Ensemble> ensemble,
        Path dataFolder,
        Duration flushPeriod,
        List<DestinationConfig> destinations,
        List<String> warnings) {}

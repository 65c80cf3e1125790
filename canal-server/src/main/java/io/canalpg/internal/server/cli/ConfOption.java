package io.canalpg.internal.server.cli;

import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.config.ConfigLoader;
import io.canalpg.internal.server.config.DestinationConfig;
import io.canalpg.internal.server.config.ServerConfig;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --conf} option that every command has. */
final class ConfOption {
    @Option(
            names = "--conf",
            paramLabel = "DIR",
            description = "The folder with canal.properties and instance.properties. Default: conf, beside bin.")
    private Path folder = Path.of(System.getProperty("canalpg.home", "."), "conf");

    Path folder() {
        return folder;
    }

    ServerConfig load() {
        return ConfigLoader.load(folder, System.getProperties());
    }

    /** The destination of that name, or the only one if no name is given. */
    static DestinationConfig choose(ServerConfig config, @Nullable String name) {
        List<DestinationConfig> all = config.destinations();
        return all.stream()
                .filter(destination ->
                        name == null ? all.size() == 1 : destination.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new Failure(
                        Failure.Code.BAD_SETTING,
                        name == null ? "there are several destinations." : "there is no destination \"" + name + "\".",
                        "name one of "
                                + all.stream().map(DestinationConfig::name).toList() + "."));
    }
}

package io.canalpg.internal.store.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.Lsn;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.SlotClaim;
import io.canalpg.internal.store.Progress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LedgerTest {
    private static final SlotClaim CLAIM =
            new SlotClaim(7, "shop", "canal_example", "pgoutput", true, List.of("p"), false);
    private static final Progress PROGRESS = new Progress(
            new Checkpoint(7, 2, 1, Lsn.parse("0/100")),
            Map.of(
                    "1001",
                    new Progress.Place(
                            "public\\.订单", Position.begin(1, Lsn.parse("0/200")).row(3), true)),
            4096);

    @TempDir
    private Path folder;

    @Test
    void keepsItsFormat() throws Exception {
        save();

        assertThat(Files.readString(file()).replaceFirst("\"crc32c\":\"\\w{8}\"", "CRC"))
                .isEqualTo("""
                {"version":1,CRC,"content":{"batchIdFloor":4096,"sources":{"master":{\
                "claim":{"systemId":7,"database":"shop","slot":"canal_example","plugin":"pgoutput","ownsSlot":true,\
                "publications":["p"],"ownsPublications":false},\
                "checkpoint":{"systemId":7,"timeline":2,"epoch":1,"lsn":"0/100"}}},\
                "subscribers":{"1001":{"filter":"public\\\\.订单","cursors":{"master":{\
                "position":"00000001-0000000000000200-000000000003-00000000","begun":true}}}}}}""");
        assertThat(open().progress()).isEqualTo(PROGRESS);
        assertThat(open().claim()).isEqualTo(CLAIM);
    }

    @Test
    void refusesAFileCutOrChangedAtAnyByte() throws Exception {
        save();
        byte[] sound = Files.readAllBytes(file());

        for (int i = 0; i < sound.length; i++) {
            byte[] changed = sound.clone();
            changed[i] ^= 1;
            for (byte[] damaged : List.of(changed, Arrays.copyOf(sound, i))) {
                Files.write(file(), damaged);
                assertThatThrownBy(this::open).hasMessageStartingWith("STATE_DAMAGED: " + file());
                assertThat(file()).hasBinaryContent(damaged);
            }
        }
    }

    @Test
    void refusesANewerFormat() throws Exception {
        save();
        Files.writeString(file(), Files.readString(file()).replace("\"version\":1", "\"version\":2"));

        assertThatThrownBy(this::open).hasMessageContaining("format version 2");
    }

    @Test
    void aFailedWriteIsNotTakenForDurable() throws Exception {
        Ledger ledger = open();
        Files.createDirectory(folder.resolve("cursors.tmp"));

        assertThatThrownBy(() -> ledger.save(() -> PROGRESS)).hasMessageStartingWith("STATE_UNAVAILABLE");
        assertThat(ledger.progress().checkpoint()).isNull();
    }

    private void save() {
        Ledger ledger = open();
        ledger.saveClaim(CLAIM);
        ledger.save(() -> PROGRESS);
    }

    private Ledger open() {
        return new Ledger(new FileStateStore(folder), "master");
    }

    private Path file() {
        return folder.resolve("cursors.json");
    }
}

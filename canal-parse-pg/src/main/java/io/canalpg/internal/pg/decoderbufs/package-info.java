/** Internal: the decoderbufs plugin's messages, turned into the events and the text that pgoutput gives. */
@NullMarked
package io.canalpg.internal.pg.decoderbufs;

import org.jspecify.annotations.NullMarked;

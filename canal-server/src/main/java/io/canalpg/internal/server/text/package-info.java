/** What the sinks spell rows with. */
@NullMarked
package io.canalpg.internal.server.text;

import org.jspecify.annotations.NullMarked;

//! The reports that are not by module: message delivery, and memory.

use std::collections::BTreeSet;

use crate::engine::Call;
use crate::error::Result;
use crate::memory;
use crate::reply::Column;

/// A row for each primary, with its totals since the engine started.
pub fn message_delivery(call: &mut Call<'_>) {
    let contents = call.contents();
    let mut rows = Vec::new();
    for connection in contents.connections.values() {
        let Some(inbound) = call.pipeline.inbound(connection.id) else {
            continue;
        };
        let (sorter, distributor) = (&inbound.sorter_counters, &inbound.distributor_counters);
        let subscriptions = contents.subscriptions_from(connection.id);
        let replicates: BTreeSet<u64> = subscriptions.map(|it| it.replicate).collect();
        let numbers = [
            distributor.pending_commands.last(),
            sorter.cache_bytes.last(),
            distributor.messages_delivered.get(),
            distributor.queue_writes.get(),
            (replicates.len() + contents.demands_on(connection.id).count()) as u64,
            sorter.memory_refusals.get(),
            u64::from(connection.upstream.is_some()),
        ];
        let mut row = vec![connection.name.to_string().into()];
        row.extend(numbers.map(Into::into));
        rows.push(row);
    }

    let mut columns = vec![Column::text("Source", 30)];
    let numbers = [
        "Pending_Messages",
        "Memory_Currently_Used",
        "Messages_Delivered",
        "SQM_Writes",
        "Destinations_Delivered_To",
        "Max_Memory_Hit",
        "Is_RSI_Source?",
    ];
    columns.extend(numbers.map(Column::int));
    call.fitted_table(columns, rows);
}

pub fn memory(call: &mut Call<'_>) -> Result<()> {
    let classes = memory::by_size_class(&memory::resident_regions()?);
    let rows = classes
        .into_iter()
        .map(|(size, count)| vec![size.into(), count.into()]);
    let columns = ["Segment_Size", "Number_of_Segments"].map(Column::int);
    call.table(columns.to_vec(), rows);
    Ok(())
}

pub fn memory_in_use(call: &mut Call<'_>) -> Result<()> {
    let bytes: u64 = memory::resident_regions()?.iter().sum();
    call.table(vec![Column::int("Memory_in_Use")], [vec![bytes.into()]]);
    Ok(())
}

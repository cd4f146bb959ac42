//! The client picks the byte order, and SAP's Java driver picks the one that no other does.

use crate::other_clients::{Expected, batches, values};
use crate::raw_client::{Order, RawClient};
use crate::support::{PASSWORD, Site, assert_mentions, code};

#[test]
fn a_client_of_either_order_gets_the_local_shells_values_counts_and_messages() {
    let site = Site::listening("RS");
    let expected = Expected::at(&site);

    for order in [Order::Big, Order::Little] {
        let mut client = RawClient::open(&site, order);
        assert!(client.log_in("sa", PASSWORD).is_logged_in);

        let answers: Vec<_> = batches().iter().map(|batch| client.run(batch)).collect();
        let cells: Vec<String> = answers.iter().flat_map(|it| it.rows.concat()).collect();
        assert_eq!(values(&cells.join(" ")), expected.values, "{order:?}");
        assert_eq!(answers[2].counts, [4]);
        assert_mentions(&answers[1].text, &[&expected.messages[0]]);

        let failure = answers.last().unwrap();
        assert_eq!(failure.errors, [code::UNKNOWN_OBJECT]);
        assert_mentions(&failure.text, &[&expected.error]);
    }
}

#[test]
fn a_big_endian_client_can_read_its_refusal() {
    let site = Site::listening("RS");
    let answer = RawClient::open(&site, Order::Big).log_in("sa", "wrong");

    assert!(!answer.is_logged_in);
    assert_eq!(answer.errors, [code::LOGIN_REFUSED]);
}

from shadowprice.data.parallel import bounded_map, in_threads


def test_no_more_tasks_are_started_than_the_bound_allows():
    started = []

    def submit(number):
        started.append(number)
        return number

    for number in bounded_map(submit, int, range(10), n_ahead=3):
        assert len(started) == min(number + 4, 10)
    assert started == list(range(10))


def test_threads_give_their_results_in_order():
    assert list(in_threads(pow, range(50), [2] * 50, n_threads=3)) == [n**2 for n in range(50)]

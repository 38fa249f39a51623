package store

const SelectKeys = selectKeys
